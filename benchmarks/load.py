"""One process under load: memory, and time to acknowledge. `python -m benchmarks.load --help`."""

import argparse
import asyncio
import time
from collections import deque

import psutil

from benchmarks.fleet import QUESTIONS, Fleet, open_fleet
from bot.sandbox.slack import LocalSlack, is_finished
from bot.sandbox.workspace import BOT_ID

AT_ONCE = 200
USERS = 50


class Model:
    """While `is_holding`, it answers its oldest request only when it has AT_ONCE of them."""

    def __init__(self) -> None:
        self.is_holding = True
        self.held: deque[asyncio.Event] = deque()
        self.most = 0

    async def think(self) -> None:
        if not self.is_holding:
            await asyncio.sleep(1)
            return
        self.held.append(turn := asyncio.Event())
        self.most = max(self.most, len(self.held))
        if len(self.held) >= AT_ONCE:
            self.held.popleft().set()
        await turn.wait()

    def let_go(self) -> None:
        self.is_holding = False
        while self.held:
            self.held.popleft().set()


class Load:
    def __init__(self, fleet: Fleet, pid: int) -> None:
        self.fleet, self.slack = fleet, fleet.slack
        self.process = psutil.Process(pid)
        self.sent = 0
        self.peak = 0.0

    def mib(self) -> float:
        used = self.process.memory_info().rss / 2**20
        self.peak = max(self.peak, used)
        return used

    def ask(self) -> None:
        """Each in a thread of its own, and each as two events."""
        number, self.sent = self.sent, self.sent + 1
        text = QUESTIONS[number % 2].format(number=number)
        self.slack.mention(text, channel=f"C{number % 500}", user=f"U{number % USERS}")
        self.mib()

    async def until_waiting(self, most: int) -> None:
        while self.sent - self.fleet.redis.client.hlen("opslens:v1:trace-index") > most:
            self.mib()
            await asyncio.sleep(0.02)

    async def acknowledgements(self, label: str) -> None:
        """Of the events since the last call. One that had to be sent again counts as 3 s."""
        events = [d for d in self.slack.socket.deliveries if "bot_id" not in d.payload["event"]]
        for delivery in events:
            await delivery.acknowledged.wait()
        times = sorted(1000 * (d.seconds + 3 * (d.attempts - 1)) for d in events)
        p50, p99 = times[len(times) // 2], times[len(times) * 99 // 100]
        print(f"{label}: {len(times):,} events, p50 {p50:.0f} ms, p99 {p99:.0f} ms", flush=True)
        self.slack.socket.deliveries.clear()


async def main(options: argparse.Namespace) -> None:
    model = Model()
    async with open_fleet(LocalSlack(rate_limits=False), model.think) as fleet:
        load = Load(fleet, (await fleet.start()).pid)
        print(f"idle: {load.mib():.0f} MiB")
        for _ in range(options.paced):
            load.ask()
            await asyncio.sleep(1 / options.rate)
        await load.acknowledgements(f"{options.rate:g} questions a second")
        print(f"{model.most} investigations at once: {load.peak:.0f} MiB at most")
        model.let_go()
        await load.until_waiting(0)

        for _ in range(AT_ONCE):
            load.ask()
        await load.acknowledgements(f"{AT_ONCE} questions in one instant")

        started, first = time.monotonic(), load.sent
        while load.sent < options.questions:
            await load.until_waiting(AT_ONCE - 1)
            load.ask()
            await asyncio.sleep(0.005)
            if load.sent % (options.questions // 10) == 0:
                print(f"after {load.sent:,} questions: {load.mib():.1f} MiB", flush=True)
                fleet.slack.api.calls.clear()
        await load.until_waiting(0)
        rate = (load.sent - first) / (time.monotonic() - started)
        await load.acknowledgements(f"flat out, at {rate:.0f} questions a second")
        posts = [m for channel in fleet.slack.api.messages.values() for m in channel]
        replies = sum(m.get("bot_id") == BOT_ID and is_finished(m) for m in posts)
        print(f"{replies:,} replies to {load.sent:,} questions; {load.peak:.0f} MiB at most")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--questions", type=int, default=10_000)
    parser.add_argument("--paced", type=int, default=600, help="how many come at --rate")
    parser.add_argument("--rate", type=float, default=20)
    asyncio.run(main(parser.parse_args()))
