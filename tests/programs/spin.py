"""Spins in the interpreter for a second of CPU time."""
import time


def inner():
    total = 0
    for number in range(100000):
        total += number
    return total


def outer():
    while time.process_time() < 1:
        inner()


outer()
