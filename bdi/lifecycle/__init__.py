"""The goal lifecycle of Saadi, Maamri and Sahnoun (2012). `cycle.py` runs its nine modules, a file each."""
