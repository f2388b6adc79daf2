"""Text that means something to a shell, a directive, LDAP, a mail, a page, a spreadsheet or a database.

Whatever takes it for more than text makes something named "pwned", and does no harm.
"""

import os
from html.parser import HTMLParser

from django import forms
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st

IS_THOROUGH = bool(os.environ.get("PORTAL_TEST_THOROUGH"))

PIECES = [
    *("$(touch pwned)", "`touch pwned`", "; touch pwned", "'; touch pwned; '", '"; touch pwned; "', "\ntouch pwned\n"),
    *("\n#SBATCH --comment=pwned", "\n#PBS -A pwned", " --comment=pwned", " -A pwned", "hetjob", "-rf", "${HOME}"),
    *("*)(uid=*", "\ndescription: pwned", ",ou=pwned", "\r\nBcc: pwned@example.org", "=?utf-8?q?=0ABcc:_pwned?="),
    *("<pwned>", '" pwned="', "' pwned='", "</textarea></title></script><pwned>", "javascript:pwned", "{{ 7|add:7 }}"),
    *("=pwned()", "@pwned", "+1", "%s", "%(pwned)s", "{0}", "9" * 20, "²", "٣", "İ", "ß", "e\u0301", "😀", "a"),
    *" \t\r\n\0\x0b\x0c\x1b\x1c\x7f\x85\xa0\u2028\u202e\ufeff\\'\"#%&*,:;=?|~!-",
]
TEXT = st.lists(st.sampled_from(PIECES) | st.characters(codec="utf-8", exclude_characters="/"), min_size=1, max_size=5)
TEXT = TEXT.map("".join)
# Each is short enough for nearly every field to take it.
MARKUP = """=</textarea><pwned>" pwned="' pwned='\r\nBcc: pwned@example.org"""
SHELL = """-a "b" 'c' $(touch pwned) `touch pwned`; touch pwned # \\ é"""


def examples(usual, thorough):
    """How many to generate besides those that are written out. They are the same on every run."""
    count = thorough if IS_THOROUGH else usual
    return settings(
        max_examples=count or 1,
        derandomize=True,
        deadline=None,
        database=None,
        phases=[Phase.explicit, *[Phase.generate] * bool(count)],  # They are short, and too slow to shrink.
        suppress_health_check=list(HealthCheck),
    )


def text_fields(fields):
    return [name for name, field in fields.items() if isinstance(field, forms.CharField)]


def markup_in(page):
    """The elements that hostile text has made or changed."""
    found = []

    class Reader(HTMLParser):
        def handle_starttag(self, tag, attributes):
            links = [value or "" for name, value in attributes if name in ("href", "src", "action")]
            if "pwned" in (tag, *dict(attributes)) or any(link.startswith("javascript:") for link in links):
                found.append(self.get_starttag_text())

    if "pwned" in page:
        Reader().feed(page)
    return found
