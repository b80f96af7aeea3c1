"""The matching, life cycle and files of pins."""
