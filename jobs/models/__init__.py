from jobs.models.job import UNSENT_STATES, Job, JobQuerySet, Submission
from jobs.models.saved import Draft, JobTemplate
from jobs.models.site import Autoscaling, ComposerSettings, Size, Snippet

__all__ = [
    "UNSENT_STATES",
    "Autoscaling",
    "ComposerSettings",
    "Draft",
    "Job",
    "JobQuerySet",
    "JobTemplate",
    "Size",
    "Snippet",
    "Submission",
]
