local worker = coroutine.create(function(first)
  return coroutine.yield(first + 1) * 2
end)
print(coroutine.resume(worker, 1))
print(coroutine.resume(worker, 10))
print(coroutine.status(worker))
