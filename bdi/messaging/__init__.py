"""Agents among others: their names, their messages, delegation, and the directory of services."""
