"""Who may use each route, and who may read what. A route that is missing here fails test_routes.py."""

import re

METHODS = ("GET", "HEAD", "OPTIONS", "POST", "PUT", "PATCH", "DELETE")
# The member owns whatever an address names. "suspended" is that member, given every power and then suspended.
SIGNED_IN = {"member", "teammate", "supervisor", "other-supervisor", "coordinator", "other-coordinator", "staff"}
ROLES = SIGNED_IN | {"anonymous", "applicant", "suspended"}
GROUPS = {
    "anyone": ROLES,
    "signed-in": SIGNED_IN,
    "with-login": {"member", "teammate"},
    "supervisors": {"supervisor", "other-supervisor"},
    "coordinators": {"coordinator", "other-coordinator"},
    "nobody": set(),
}

# Any other method, and anyone else, must be refused. GET includes HEAD, and * is every method.
PAGES = """
# Open to strangers
/                                            GET                   anyone
/sign-in/                                    GET POST PUT OPTIONS  anyone
/password/                                   GET POST              anyone
/apply/                                      GET POST              anyone
/apply/professor/                            GET POST              anyone
/apply/sent/                                 GET                   anyone
/claim/                                      GET POST              anyone
/language/                                   POST                  anyone
/policy/                                     GET                   anyone
/accent/2563c9.css                           GET                   anyone
/health/live/                                GET                   anyone
/health/ready/                               GET                   anyone
/api/v1/docs/                                GET                   anyone
/api/v1/schema/                              GET                   anyone

# Opened by a mailed link
/apply/status/{application_link}/            GET POST              applicant
/apply/status/{invitation_link}/             GET POST              applicant
/password/{password_link}/                   *                     member
/renew/{renewal_link}/                       GET POST              member
/new-address/{address_link}/                 GET POST              member
/join/{join_link}/                           GET POST              applicant
/claim/{claim_link}/                         GET POST              supervisor

# Closed until a site sets them up
/sign-in/oidc/                               GET                   nobody
/sign-in/oidc/return/                        GET                   nobody
/metrics                                     GET                   nobody
/logo                                        GET                   nobody

# Open only while a restore waits for its review
/restore/1/link/                             GET POST              nobody

# The search box
/search/?q=a                                 GET                   signed-in

# One's own account
/sign-in/code/                               GET POST              signed-in
/sign-out/                                   POST OPTIONS          signed-in
/password/change/                            GET POST PUT OPTIONS  signed-in
/profile/                                    GET POST              signed-in
/profile/locale/                             GET POST              signed-in
/profile/second-factor/                      GET POST              signed-in
/profile/logins/request/                     GET POST              signed-in
/profile/logins/check/                       POST                  signed-in
/profile/keys/                               GET POST              signed-in
/profile/keys/{key}/remove/                  POST                  member
/profile/tokens/{token}/revoke/              POST                  member
/profile/sign-on/                            GET POST              signed-in
/profile/sign-on/{identity}/unlink/          POST                  member
/profile/address/refuse/                     POST                  signed-in
/renew/                                      GET POST              signed-in
/notices/                                    GET POST              signed-in

# Requests, people and projects
/requests/                                   GET POST              signed-in
/requests/preferences/                       GET POST              supervisors coordinators staff
/requests/accounts/{application}/            GET POST              supervisor staff
/requests/accounts/{application}/professor/  POST                  staff
/requests/renewals/{renewal}/                GET POST              supervisor staff
/requests/access/{membership}/               GET                   member coordinator staff
                                             POST                  coordinator staff
/people/                                     GET POST              supervisors staff
/requests/logins/{login_request}/            GET POST              staff
/people/new/                                 GET POST              staff
/people/{member}/edit/                       GET POST              staff
/people/{supervisor}/logins/new/             GET POST              staff
/people/logins/{login}/                      GET POST              staff
/people/suggestions/                         GET                   supervisors coordinators staff
/people/{member}/                            GET POST              supervisor staff
/people/{member}/offboard/                   GET POST              staff
/people/dormant/                             GET POST              staff
/people/unsupervised/                        GET POST              staff
/people/unsupervised/?csv                    GET POST              staff
/people/offboarded/                          GET                   staff
/classes/new/                                GET POST              supervisors staff
/classes/{class}/                            GET POST              supervisor staff
/invitations/{invitation}/withdraw/          POST                  supervisor staff
/yearly-review/                              GET                   supervisors coordinators staff
                                             POST                  staff
/yearly-review/{group_review}/               GET POST              supervisor staff
/projects/                                   GET                   signed-in
/projects/astro/                             GET POST              signed-in
/projects/astro/edit/                        GET POST              staff
/projects/astro/hand-over/                   GET POST              staff
/projects/astro/archive/                     GET POST              staff
/projects/old/restore/                       GET POST              staff
/projects/new/                               GET POST              staff
/mail/                                       GET POST              signed-in
/audit/                                      GET                   staff
/audit/?csv                                  GET                   staff
/restore/                                    GET POST              staff

# The console
/admin/accounts/user/                        GET                   signed-in
/console/                                    GET                   staff
/console/health/                             GET POST              staff
/console/outbox/                             GET POST              staff
/console/site-file/                          GET POST              staff
/console/site-file/export/                   GET                   staff
/console/site/                               GET POST              staff
/console/site/texts/                         GET POST              staff
/console/site/terms/                         GET POST              staff
/console/site/rules/                         GET POST              staff
/console/site/announcements/                 GET                   staff
/console/site/announcements/new/             GET POST              staff
/console/site/announcements/{announcement}/  GET POST              staff
/console/site/announcements/{announcement}/delete/  POST                  staff
/console/site/sizes/                         GET                   staff
/console/site/sizes/new/                     GET POST              staff
/console/site/sizes/{size}/                  GET POST              staff
/console/site/sizes/{size}/delete/           POST                  staff
/console/site/snippets/                      GET                   staff
/console/site/snippets/new/                  GET POST              staff
/console/site/snippets/{snippet}/            GET POST              staff
/console/site/snippets/{snippet}/delete/     POST                  staff
/console/site/templates/                     GET                   staff
/console/site/templates/new/                 GET POST              staff
/console/site/templates/{site_template}/     GET POST              staff
/console/site/templates/{site_template}/delete/  POST                  staff

# Clusters
/queue/                                      GET                   signed-in
/queue/lab/7/                                GET POST              staff
/nodes/                                      GET                   signed-in
/nodes/lab/gpu01/                            GET                   signed-in
                                             POST                  staff
/partitions/                                 GET                   signed-in
/run-now/                                    GET                   signed-in
/usage/ledger/lab/earlier/                   GET POST              staff
/usage/?by=partition                         GET                   signed-in
/usage/?csv                                  GET                   signed-in
/usage/jobs/                                 GET                   signed-in
/usage/jobs/?csv                             GET                   signed-in
/usage/waste/                                GET                   signed-in
/usage/monthly-mail/                         POST                  signed-in
/usage/utilisation/                          GET                   staff
/usage/year/                                 GET                   staff
/usage/ledger/                               GET                   staff
/jobs/history/                               GET                   signed-in
/clusters/                                   GET POST              staff
/clusters/new/                               GET POST              staff
/clusters/helper/                            GET                   staff
/clusters/lab/edit/                          GET POST              staff
/clusters/lab/retire/                        GET POST              staff
/clusters/lab/bring-back/                    POST                  staff
/clusters/lab/remove/                        POST                  staff
/clusters/lab/connection/                    GET POST              staff
/clusters/lab/import/                        GET POST              staff
/clusters/lab/import/people/                 GET POST              staff
/clusters/lab/import/projects/               GET POST              staff
/clusters/lab/import/preview/                GET POST              staff
/clusters/lab/import/undo/                   GET POST              staff
/clusters/lab/invitations/                   GET POST              staff

# Jobs
/jobs/                                       GET                   signed-in
/jobs/on/lab/7/                              GET                   member
/jobs/cancel/                                POST                  signed-in
/jobs/new/                                   GET POST              signed-in
/jobs/new/?job={job}&cluster=lab             GET                   member
                                             POST                  with-login
/jobs/new/?template={template}&cluster=lab   GET                   member
                                             POST                  with-login
/jobs/new/lab/edit/                          POST                  with-login
/jobs/new/lab/advice/                        GET POST              with-login staff
/jobs/new/lab/download/                      POST                  with-login
/jobs/new/lab/sizes/                         GET                   with-login
/jobs/new/lab/folders/                       GET                   with-login
/jobs/new/lab/variables/                     GET                   with-login
/jobs/new/lab/template/                      POST                  signed-in
/templates/                                  GET                   signed-in
/templates/{template}/delete/                POST                  member
/interactive/                                GET POST              with-login
/jobs/{job}/                                 GET                   member
/jobs/{job}/output/                          GET                   member
/jobs/{job}/command/                         GET                   member
/jobs/{job}/output/new/                      GET                   member
/jobs/{job}/scratch/                         GET                   member
/jobs/{job}/scratch/fetch/                   POST                  member
/jobs/{job}/charts/                          GET                   member
/jobs/{job}/way-in/                          GET                   member
/jobs/{job}/cancel/                          POST                  member
/jobs/{job}/hold/                            POST                  member
/jobs/{job}/release/                         POST                  member
/jobs/{job}/requeue/                         POST                  member

# Terminals and apps
/terminal/                                   GET POST              with-login
/terminals/{terminal}/                       GET                   member
/terminals/{terminal}/close/                 POST                  member
/apps/                                       GET                   with-login
/apps/shell/                                 GET POST              with-login
/sessions/                                   GET                   signed-in
/sessions/{session}/                         GET                   member
/sessions/{session}/open/                    GET                   member
/sessions/{session}/end/                     POST                  member
/sessions/{session}/keep/                    POST                  member
/console/sessions/                           GET                   staff
/console/sessions/{session_job}/end/         GET POST              staff

# Storage
/storage/                                    GET                   with-login
/storage/check/                              POST                  with-login
/storage/warnings/                           GET                   with-login
/storage/scans/                              POST                  with-login
/storage/scans/{scan}/cancel/                POST                  member
/storage/share/                              GET POST              with-login
/storage/shares/{share}/take-back/           POST                  member
/projects/astro/folder/                      GET POST              coordinator staff

# Only for the gateway, with its key
/.gateway/admit/                             POST                  nobody
/.gateway/route/                             POST                  nobody
/.gateway/enter/                             POST                  nobody
/.gateway/report/                            POST                  nobody
/.gateway/ended/                             POST                  nobody
/.gateway/ping/                              POST                  nobody

# Files
/files/                                      GET                   with-login
/files/download/                             GET                   with-login
/files/download-selected/                    POST                  with-login
/files/create/                               POST                  with-login
/files/run/                                  POST                  with-login
/files/save/                                 POST                  with-login
/files/log/                                  GET                   with-login
/files/log/new/                              GET                   with-login
/files/submit/                               POST                  with-login
/files/jupyterlab/                           GET                   with-login
/files/executable/                           POST                  with-login
/files/upload/                               POST                  with-login
/files/rename/                               GET POST              with-login
/files/delete/                               GET                   with-login
/files/unpack/                               GET                   with-login
/files/folders/                              GET                   with-login
/files/bookmark/                             POST                  with-login
/files/trash/                                GET POST              with-login
/files/operations/                           GET                   with-login
/files/operations/panel/                     GET                   with-login
/files/operations/{operation}/               POST                  member
/files/selected/                             POST                  with-login
"""

API = """
/api/v1/jobs/                                     GET              signed-in
                                                  POST             with-login
/api/v1/jobs/check/                               POST             with-login
/api/v1/jobs/{job}/                               GET              member
/api/v1/jobs/{job}/output/                        GET              member
/api/v1/jobs/{job}/wait/                          GET              member
/api/v1/jobs/{job}/cancel/                        POST             member
/api/v1/jobs/{job}/hold/                          POST             member
/api/v1/jobs/{job}/release/                       POST             member
/api/v1/jobs/{job}/requeue/                       POST             member

/api/v1/sessions/                                 GET              signed-in
                                                  POST             with-login
/api/v1/sessions/{session}/                       GET              member
/api/v1/sessions/{session}/end/                   POST             member

/api/v1/files/entries/?cluster=lab&path=a         GET              with-login
/api/v1/files/content/?cluster=lab&path=a         GET PUT DELETE   with-login
/api/v1/files/batch/?cluster=lab&path=a           PUT              with-login
/api/v1/files/uploads/                            GET              signed-in
                                                  POST             with-login
/api/v1/files/uploads/{upload}/                   GET PUT DELETE   member
/api/v1/files/operations/                         GET              signed-in
/api/v1/files/operations/                         POST             with-login
/api/v1/files/operations/{operation}/             GET              member
/api/v1/files/operations/{operation}/cancel/      POST             member
/api/v1/files/operations/{operation}/go-on/       POST             member
/api/v1/files/trash/                              GET              signed-in
/api/v1/files/trash/restore/                      POST             with-login
/api/v1/files/trash/empty/                        POST             with-login
/api/v1/files/bookmarks/?cluster=lab&path=a       GET POST DELETE  with-login
/api/v1/files/folder/                             POST             with-login
/api/v1/files/log/?cluster=lab&path=a             GET              with-login
/api/v1/files/preview/?cluster=lab&path=a         GET              with-login
/api/v1/files/submit/                             POST             with-login
/api/v1/files/executable/                         POST             with-login
/api/v1/files/rename/                             POST             with-login
/api/v1/files/run/                                POST             with-login

/api/v1/storage/quotas/mine/?cluster=lab          GET              with-login
/api/v1/storage/quotas/check/                     POST             with-login
/api/v1/storage/quotas/project/?project=astro     GET              coordinator staff
/api/v1/storage/scans/                            GET              signed-in
                                                  POST             with-login
/api/v1/storage/scans/{scan}/                     GET              member
/api/v1/storage/scans/{scan}/largest/             GET              member
/api/v1/storage/scans/{scan}/cancel/              POST             member
/api/v1/storage/shares/                           GET              signed-in
                                                  POST             with-login
/api/v1/storage/shares/received/                  GET              signed-in
/api/v1/storage/shares/reach/?cluster=lab&path=a  GET              with-login
/api/v1/storage/shares/{share}/                   GET DELETE       member
/api/v1/storage/project-folders/                  GET              signed-in
                                                  POST             coordinator staff
/api/v1/storage/project-folders/{folder}/         GET              coordinator staff

/api/v1/clusters/                                 GET              signed-in
/api/v1/queue/                                    GET              signed-in
/api/v1/nodes/                                    GET              signed-in
/api/v1/partitions/                               GET              signed-in
/api/v1/announcements/                            GET              signed-in
/api/v1/usage/?by=partition                       GET              signed-in
/api/v1/runs/                                     GET              signed-in
/api/v1/waste/                                    GET              signed-in
/api/v1/utilisation/                              GET              staff
/api/v1/openings/?cluster=lab                     GET              with-login
/api/v1/interventions/                            GET POST         staff
/api/v1/interventions/{intervention}/             GET              staff

/api/v1/cluster-settings/                         GET POST         staff
/api/v1/cluster-settings/lab/                     GET PATCH DELETE  staff
/api/v1/cluster-settings/lab/retirement/          GET              staff
/api/v1/cluster-settings/lab/retire/              POST             staff
/api/v1/cluster-settings/lab/bring-back/          POST             staff
/api/v1/site-file/export/                         GET              staff
/api/v1/site-file/preview/                        POST             staff

/api/v1/logins/                                   GET POST         staff
/api/v1/logins/{login}/                           GET PATCH DELETE  staff
/api/v1/login-requests/                           GET POST         signed-in
/api/v1/login-requests/{login_request}/           GET              other-supervisor staff
/api/v1/login-requests/{login_request}/remark/    POST             other-supervisor staff
/api/v1/login-requests/{login_request}/approve/   POST             staff
/api/v1/login-requests/{login_request}/decline/   POST             staff
/api/v1/people/                                   GET POST         staff
/api/v1/people/student/                           GET PATCH        staff
/api/v1/people/student/address/                   POST DELETE      staff
/api/v1/people/student/identities/{identity}/     DELETE           staff
/api/v1/people/student/suspend/                   POST             staff
/api/v1/people/student/reinstate/                 POST             staff
/api/v1/people/student/offboarding/               GET POST         staff
/api/v1/people/student/offboarding/plan-home/     POST             staff
/api/v1/people/student/offboarding/cancel-home/   POST             staff
/api/v1/people/student/offboarding/retry-home/    POST             staff
/api/v1/people/student/revoke/                    POST             staff

/api/v1/site/                                     GET PUT          staff
/api/v1/site/announcements/                       GET POST         staff
/api/v1/site/announcements/{announcement}/        GET PUT DELETE   staff
/api/v1/site/sizes/                               GET POST         staff
/api/v1/site/sizes/{size}/                        GET PUT DELETE   staff
/api/v1/site/snippets/                            GET POST         staff
/api/v1/site/snippets/{snippet}/                  GET PUT DELETE   staff
/api/v1/site/templates/                           GET POST         staff
/api/v1/site/templates/{site_template}/           GET PUT DELETE   staff

/api/v1/projects/                                 GET              signed-in
                                                  POST             staff
/api/v1/projects/astro/                           GET              signed-in
                                                  PUT              staff
/api/v1/projects/astro/members/                   POST             coordinator staff
/api/v1/projects/astro/rename/                    POST             staff
/api/v1/projects/astro/hand-over/                 POST             staff
/api/v1/projects/astro/archive-preview/           GET              staff
/api/v1/projects/astro/archive/                   POST             staff
/api/v1/projects/old/restore-preview/             GET              staff
/api/v1/projects/old/restore/                     POST             staff

/api/v1/health/status/                            GET              staff
/api/v1/health/check/                             POST             staff
/api/v1/outbox/                                   GET              staff
/api/v1/outbox/test/                              POST             staff
/api/v1/outbox/{mail}/                            GET              staff
/api/v1/outbox/{mail}/retry/                      POST             staff

/api/v1/account-requests/                         GET              signed-in
/api/v1/account-requests/{application}/           GET              supervisor staff
/api/v1/account-requests/{application}/approve/   POST             supervisor staff
/api/v1/account-requests/{application}/decline/   POST             supervisor staff
/api/v1/account-requests/{application}/remark/    POST             supervisor staff
/api/v1/account-requests/{application}/professor/  POST           staff

/api/v1/access-requests/                          GET POST         signed-in
/api/v1/access-requests/{membership}/             GET              member coordinator staff
/api/v1/access-requests/{membership}/remark/      POST             member coordinator staff
/api/v1/access-requests/{membership}/withdraw/    POST             member
/api/v1/access-requests/{membership}/approve/     POST             coordinator staff
/api/v1/access-requests/{membership}/decline/     POST             coordinator staff
/api/v1/access-requests/{membership}/revoke/      POST             coordinator staff
/api/v1/access-requests/{membership}/end/         POST             coordinator staff

/api/v1/renewals/                                 GET POST         signed-in
/api/v1/renewals/{renewal}/                       GET              member supervisor staff
/api/v1/renewals/{renewal}/remark/                POST             member supervisor staff
/api/v1/renewals/{renewal}/approve/               POST             supervisor staff
/api/v1/renewals/{renewal}/decline/               POST             supervisor staff
"""

# Who finds each private word of the world anywhere, in any list, page, download or refusal.
READERS = """
private-script     member
private-folder     member
private-file       member
private-log        member
private-scanned    member
private-quota      member
private-shared     member teammate
private-draft      member
private-template   member
private-key        member
private-token      member staff
private-queued     member staff
private-job        member supervisor staff
private-usage      member supervisor coordinator staff
private-address    member supervisor coordinator staff
private-wish       member coordinator staff
private-renewal    member supervisor staff
private-purpose    applicant supervisor staff
private-question   applicant supervisor staff
private-class      applicant supervisor staff
private-invitee    applicant supervisor staff
private-login      other-supervisor staff
private-hold       staff
"""


def roles_in(words):
    roles = set().union(*(GROUPS.get(word, {word}) for word in words))
    assert roles <= ROLES
    return roles


def read(table):
    """By method and address: who gets through."""
    routes, address = {}, None
    for line in re.findall(r"(?m)^[^#\n].*", table):
        address, methods, who = re.split(r"\s{2,}", line if line[0] == "/" else f"{address}{line}")
        listed = METHODS if methods == "*" else methods.replace("GET", "GET HEAD").split()
        for method in METHODS:
            routes.setdefault((method, address), set()).update(roles_in(who.split()) if method in listed else ())
    return routes


def words_for(role):
    return {word for word, *who in map(str.split, READERS.strip().splitlines()) if role in roles_in(who)}


API_ROUTES = read(API)
ROUTES = read(PAGES) | API_ROUTES
