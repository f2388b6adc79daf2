import os
import re
import subprocess
import sys
from types import SimpleNamespace

import pytest
from django.conf import settings
from rest_framework.generics import GenericAPIView

from accounts.auth import own_keys, rate_limits, tokens
from accounts.forms.picker import PeopleField
from accounts.mail import outbox
from accounts.models import AccountRequest
from accounts.roster import tables, workbooks
from adoption.importing import survey
from adoption.invitations import links, sending
from clusters import connections
from clusters.schedulers import scripts
from clusters.schedulers.pbs.commands import call
from clusters.schedulers.slurm import nodes
from clusters.shell import Command
from files import bookmarks, commands, listing, paths
from files.operations import following
from files.operations import services as operations
from files.previews import document, kinds, renderer
from files.previews import tables as cells
from files.transfers import orders, uploads
from gateway import server, state, transfers, turns
from jobs import folders
from jobs.composer import markers, moving, saved
from jobs.composer.blocks.parallel import MAX_SWEEP
from jobs.detail import output, scratch
from jobs.submission import script_text, sender, services
from jobs.tracking import tracker
from jobs.views.output import SHOWN_BYTES
from portal.branding import logos
from portal.site_file import preview
from storage.models.settings import MAX_FILE_SYSTEMS
from storage.quotas import asking, checks
from storage.scans import findings, scanning, walk
from storage.scans.services import MAX_KEPT_SCANS
from storage.sharing.services import MAX_SHARES
from tests.support import ROOT

pytestmark = pytest.mark.slow

UNITS = {"KiB": 2**10, "MiB": 2**20, "minutes": 60, "day": 86400, "days": 86400}
RATES = {
    "Public forms, from one address": rate_limits.FORMS_BY_ADDRESS,
    "Mail that they cause, to one recipient": rate_limits.MAIL_BY_RECIPIENT,
    "Test e-mails to oneself": rate_limits.MAIL_BY_RECIPIENT,
    "Failed sign-ins, from one address": rate_limits.FAILED_SIGN_INS_BY_ADDRESS,
    "Failed sign-ins, from one address for one name": rate_limits.FAILED_SIGN_INS_BY_NAME,
    "Wrong two-factor codes": rate_limits.CODES_BY_PERSON,
    "Visits to the OpenID provider, from one address": rate_limits.PROVIDER_VISITS_BY_ADDRESS,
    "Tries at an invitation's form": rate_limits.TRIES_BY_INVITATION,
    "An applicant's answers and renewals": rate_limits.ANSWERS_BY_APPLICANT,
    "Checks of a claim to an existing login": rate_limits.CLAIM_CHECKS,
    "Refused SSH logins, for one person's account": rate_limits.REFUSED_SSH_LOGINS,
}


def documented():
    """Each row's figures, in bytes and seconds."""
    rows = re.findall(r"(?m)^\| (.+?) \|(.*?)\|", (ROOT / "docs/limits.md").read_text())
    figures = {what: re.findall(r"(\d+(?:,\d{3})*) ?(\w*)", limit) for what, limit in rows}
    return {
        what: [int(number.replace(",", "")) * UNITS.get(unit, 1) for number, unit in found]
        for what, found in figures.items()
        if found
    }


def test_every_rate_is_documented():
    assert set(RATES.values()) == {v for v in vars(rate_limits).values() if isinstance(v, rate_limits.RateLimit)}


def test_the_documented_figures_are_the_codes():
    usual, of_pbs = Command([]), call(SimpleNamespace(run=lambda command: command), "qstat")
    pages = GenericAPIView.pagination_class
    assert documented() == {what: [rate.count, rate.minutes * 60] for what, rate in RATES.items()} | {
        "A request's body": [settings.DATA_UPLOAD_MAX_MEMORY_SIZE],
        "A form's fields": [settings.DATA_UPLOAD_MAX_NUMBER_FIELDS],
        "A reason, purpose or message": [AccountRequest._meta.get_field("purpose").max_length],
        "A typed list of people": [PeopleField().max_length],
        "An SSH public key": [AccountRequest._meta.get_field("ssh_key").max_length],
        "A logo": [logos.MAX_BYTES, logos.MAX_PIXELS_A_SIDE],
        "A site file to preview": [preview.MAX_BYTES, preview.MAX_SECONDS],
        "A page of the API": [pages.page_size, pages.max_page_size],
        "SSH keys": [own_keys.MAX_KEYS],
        "API tokens": [tokens.MAX_TOKENS],
        "Templates, on one cluster": [saved.MAX_TEMPLATES],
        "Shared folders, on one cluster": [MAX_SHARES],
        "Drafts": [saved.KEPT_DRAFTS],
        "Jobs that wait to be sent": [services.MAX_UNSENT],
        "Streams to them, on one machine": [state.STREAMS_PER_PERSON],
        "Transfers, for one cluster on one machine": [state.TRANSFERS_PER_LOGIN],
        "Unfinished uploads": [uploads.MAX_UNFINISHED, uploads.KEPT_FOR.total_seconds()],
        "A message to a terminal or a desktop": [server.MOST_MESSAGE_BYTES],
        "A script": [script_text.MAX_BYTES],
        "Its components or chunks": [scripts.MAX_COMPONENTS],
        "Its problems": [scripts.MAX_PROBLEMS],
        "Its generated blocks": [markers.MAX_BLOCKS],
        "Repeats of one option": [scripts.MAX_REMOVED],
        "The [scratch](scratch.md) report on a job's page": [scratch.MAX_RECORDS, scratch.MAX_LISTED],
        "A sweep": [MAX_SWEEP],
        "Moving it to another scheduler": [moving.MAX_REREAD_BYTES],
        "A roster": [tables.MAX_PEOPLE, tables.MAX_BYTES, tables.MAX_LINES, tables.MAX_COLUMNS],
        "A workbook, unpacked": [
            workbooks.MAX_UNPACKED_BYTES,
            workbooks.MAX_TAGS,
            workbooks.MAX_SHEETS,
            tables.MAX_BYTES,
        ],
        "Users in an import": [survey.MAX_USERS],
        "A batch of invitations": [sending.LARGEST_BATCH],
        "An invitation's link": [links.ACCEPT_WITHIN.total_seconds()],
        "A path": [paths.MAX_PATH_BYTES, paths.MAX_NAME_BYTES],
        "A folder's listing": [listing.MAX_ENTRIES, folders.MAX_LISTED],
        "A search below a folder": [listing.MAX_FOUND],
        "Entries in one operation": [operations.MAX_NAMES],
        "A person's running operations": [following.RUNNING_PER_PERSON],
        "Those and the ones that wait": [operations.MAX_OPEN],
        "An operation that cannot be started": [following.START_WITHIN.total_seconds()],
        "An operation that stops reporting": [following.SILENT_FOR.total_seconds()],
        "A person's bookmarks": [bookmarks.MAX_BOOKMARKS],
        "A zip archive": [orders.MAX_ENTRIES],
        "A batch of uploads": [orders.MAX_BATCH_ENTRIES],
        "Text to edit": [document.MAX_EDITED_BYTES],
        "That first part": [document.PREVIEW_BYTES],
        "A picture to view": [document.MAX_PICTURE_BYTES],
        "A PDF": [kinds.PDF.max_bytes],
        "A table's preview": [cells.MAX_ROWS, cells.MAX_COLUMNS, cells.MAX_CELL_CHARACTERS, cells.READ_BYTES],
        "A workbook to preview": [kinds.WORKBOOK.max_bytes, cells.MAX_SHEETS],
        "Markdown to preview": [kinds.MARKDOWN.max_bytes],
        "A notebook to preview": [kinds.NOTEBOOK.max_bytes],
        "Its cells and outputs": [renderer.MAX_BLOCKS, renderer.MAX_TEXT_CHARACTERS],
        "Preparing either preview": [renderer.CPU_SECONDS, renderer.MEMORY_BYTES],
        "Tables, notebooks and Markdown files being prepared, in each web process and for each cluster": [
            kinds._interpreting.count,
            kinds._interpreting.count - 1,
        ],
        "One read of a job's output, or of a followed file": [SHOWN_BYTES, output.MAX_READ_BYTES],
        "**Run a command here**": [commands.SECONDS],
        "A command": [usual.seconds, usual.max_bytes],
        "A listing by PBS": [of_pbs.seconds, of_pbs.max_bytes],
        "A page's read of output or folders": [connections.LIVE_READ_SECONDS, connections._live_reads.count],
        "A transfer in which nothing moves": [transfers.STALL_SECONDS],
        "A cluster's file systems": [MAX_FILE_SYSTEMS],
        "One person's quota check": [checks.TURN_SECONDS, asking.SECONDS],
        "A scan": [scanning.MAX_TURNS, scanning.TURN_SECONDS],
        "Requests that read from Files": [turns.AT_ONCE, turns.AT_ONCE_PER_PERSON],
        "What a scan keeps": [walk.MAX_FOLDERS, walk.MAX_CROWDED_FOLDERS, walk.MAX_FILES, findings.MAX_SHOWN],
        "Scans, for each person on a cluster": [MAX_KEPT_SCANS],
        "A list of hosts": [nodes.MAX_NODES],
        "Mail that cannot be sent": [outbox.GIVE_UP_AFTER.total_seconds()],
        "A job whose owner's SSH login is refused": [sender.LOGIN_PATIENCE.total_seconds()],
        "The search for an unconfirmed job": [tracker.SEARCH_FOR.total_seconds()],
    }


def test_each_limit_holds_under_a_cap_on_memory_and_time():
    argv = [sys.executable, "-m", "pytest", "tests/portal/past_limits.py", "-q", "--tb=short", "--show-capture=no"]
    argv += ["--no-migrations", "-p", "pytest_django.plugin", "-p", "xdist.plugin", "-p", "no:cacheprovider"]
    # On SQLite, and without the other plugins, it starts seconds sooner.
    environment = os.environ | {
        "PORTAL_TEST_POSTGRESQL": "",
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        "PYTEST_ADDOPTS": "",
    }
    done = subprocess.run(argv, cwd=ROOT, env=environment, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout[-5000:] + done.stderr[-2000:]
