"""One driver for each device, on its maker's client library or protocol. None of them plans or checks a path."""
