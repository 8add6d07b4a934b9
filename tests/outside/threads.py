"""Workers take numbers from a queue and add their squares under a lock."""
import queue
import threading

numbers = queue.Queue(maxsize=2)
lock = threading.Lock()
total = 0


def work():
    global total
    while (number := numbers.get()) is not None:
        with lock:
            total += number * number


workers = [threading.Thread(target=work) for _ in range(3)]
for worker in workers:
    worker.start()
for number in [*range(1, 11), None, None, None]:
    numbers.put(number)
for worker in workers:
    worker.join()
print("total", total)
