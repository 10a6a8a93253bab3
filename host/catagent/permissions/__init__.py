"""Decides what a script, skill or model may do, and asks the user when it must."""
