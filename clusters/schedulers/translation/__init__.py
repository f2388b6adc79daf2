"""Says a job that was written for one scheduler in another's terms. What cannot be said is named.

`directives` translates what the job asks for, and `commands` what its commands take for granted.
"""

from clusters.schedulers.translation.directives import TRANSLATIONS, Translation

__all__ = ["TRANSLATIONS", "Translation"]
