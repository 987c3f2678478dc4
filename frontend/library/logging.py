"""Logging as it is before it is configured: warnings and errors are printed, and nothing else."""


def debug(msg, *args):
    return None


def warning(msg, *args):
    print(msg, *args)


info = debug
error = warning


class Logger:
    def debug(self, msg, *args):
        debug(msg, *args)

    def info(self, msg, *args):
        info(msg, *args)

    def warning(self, msg, *args):
        warning(msg, *args)

    def error(self, msg, *args):
        error(msg, *args)


def getLogger(name=None):
    return Logger()
