from jobs.models.job import FAILED_STATES, HAS_PENDING_ACTION, UNSENT_STATES, Job, JobQuerySet, Submission
from jobs.models.notices import ChatMessage, NoticeSettings
from jobs.models.saved import Draft, JobTemplate
from jobs.models.site import Autoscaling, ComposerSettings, JobSettings, Size, Snippet

__all__ = [
    "FAILED_STATES",
    "HAS_PENDING_ACTION",
    "UNSENT_STATES",
    "Autoscaling",
    "ChatMessage",
    "ComposerSettings",
    "Draft",
    "Job",
    "JobQuerySet",
    "JobSettings",
    "JobTemplate",
    "NoticeSettings",
    "Size",
    "Snippet",
    "Submission",
]
