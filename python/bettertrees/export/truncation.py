"""The arithmetic of a feature's ``truncate``, in doubles alone, which every engine has.

A value strictly between ``ABOVE[truncate]`` and ``BELOW`` becomes the floor of its magnitude.
"""

import math

#: Down to -2**-150, a negative number is 0 in single precision.
ABOVE = {"double": -1.0, "single": math.nextafter(-(2.0**-150), -1)}
BELOW = 2.0**31
#: With ``p = x * SPLITTER``, ``p - (p - x)`` is ``x`` rounded to single precision (Veltkamp's splitting).
SPLITTER = 2.0**29 + 1
