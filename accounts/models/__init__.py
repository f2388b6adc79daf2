from accounts.models.account_request import AccountRequest
from accounts.models.address_change import AddressChange
from accounts.models.attempt import Attempt
from accounts.models.audit import AuditedPerson, AuditEvent
from accounts.models.enrolment import Enrolment
from accounts.models.identity import ExternalIdentity
from accounts.models.login_request import LoginRequest
from accounts.models.mail import Mail
from accounts.models.project import FormerSlug, Membership, Project
from accounts.models.remark import Remark
from accounts.models.renewal import Renewal
from accounts.models.request import Request
from accounts.models.restore import Restore
from accounts.models.site import Logo, Site
from accounts.models.token import ApiToken
from accounts.models.user import SshKey, User

__all__ = [
    "AccountRequest",
    "AddressChange",
    "ApiToken",
    "Attempt",
    "AuditEvent",
    "AuditedPerson",
    "Enrolment",
    "ExternalIdentity",
    "FormerSlug",
    "LoginRequest",
    "Logo",
    "Mail",
    "Membership",
    "Project",
    "Remark",
    "Renewal",
    "Request",
    "Restore",
    "Site",
    "SshKey",
    "User",
]
