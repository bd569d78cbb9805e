# Sidekiq jobs, for tests to enqueue and to run. Sidekiq reads REDIS_URL.
require "sidekiq"

class Dies
  include Sidekiq::Worker
  sidekiq_options queue: "sync", retry: 0
  def perform(order, card) = raise(IOError, "warehouse refused #{order}")
end

class Retries
  include Sidekiq::Worker
  sidekiq_options queue: "sync", retry: 3
  sidekiq_retry_in { 1800 }
  def perform(order, card) = raise(ArgumentError, "declined #{card}")
end

class Blocks
  include Sidekiq::Worker
  sidekiq_options queue: "sync"
  def perform(order, card) = sleep(600)
end
