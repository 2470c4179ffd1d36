"""Trials of a real `kedface serve` under crashes, outages and load.

`python -m tests.stress` runs them at full length. The tests beside them run short versions.
Each trial asserts what must hold, and gives a line that says what it saw.
"""
