"""A warning is printed, each time it is reached."""


def warn(message, category=None, stacklevel=1):
    print("warning:", message)
