"""A little statistics."""


def moving_average(values, window):
    if window < 1:
        raise ValueError("the window must be at least 1")
    return [sum(values[at : at + window]) / window for at in range(len(values) - window + 1)]
