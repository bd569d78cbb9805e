"""A Celery application, for tests to send tasks with and to run as a worker."""

import os
import time

from celery import Celery


def make(url, results=None, **settings):
    app = Celery("shop", broker=url, backend=results or url, set_as_current=False)
    app.conf.update(task_default_queue="sync", **settings)

    @app.task(name="shop.fail", shared=False)
    def fail(order, card=None):
        raise ConnectionError(f"warehouse refused {order}")

    @app.task(name="shop.again", bind=True, shared=False)
    def again(self, order, card=None):
        raise self.retry(exc=TimeoutError(f"declined {card}"), countdown=1800)

    @app.task(name="shop.block", shared=False)
    def block(order, card=None):
        time.sleep(600)

    return app


if __name__ == "__main__":
    options = "--pool threads -c 1 --without-mingle --without-gossip --without-heartbeat"
    make(os.environ["BROKER"], os.environ["RESULTS"]).worker_main(["worker", *options.split()])
