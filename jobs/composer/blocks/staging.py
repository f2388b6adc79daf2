"""Work on the nodes' own disks, and bring the results home however the job ends.

The block holds only what the person chose. The functions that do the work are the same in every job: they are in
staging.sh, and go at the end of the script, out of the way. `jobs.detail.scratch` reads the notes that they leave.
"""

import posixpath
import re
import shlex
import textwrap
from collections import Counter
from importlib.resources import files

from django import forms
from django.core.exceptions import ValidationError
from django.utils.translation import gettext_lazy as _

from clusters.schedulers.scripts import JobShell, Reading
from jobs.composer.blocks.base import Block, WordsField, quote_pattern
from jobs.composer.markers import Marked
from jobs.models import ComposerSettings

FUNCTIONS = "scratch"
REPLACED = "# The composer replaced the old scratch block here.\n"
ALL_OF_THE_FOLDER = (".", "*")
ALL_OF_THE_HOME = ("~", "~/*")


def functions(shell: JobShell) -> str:
    """The script reads them early, and later runs into them again, which must not change its exit status."""
    return (
        '# The block "staging", above, loads these functions. Your own commands go before them.\n'
        "last_status=$?; if ! declare -F work_in_scratch >/dev/null; then\n"
        f"{(files(__package__) / 'staging.sh').read_text()}"
        f"stage_names() {{ node=${shell.node_name} job_id=${shell.job_id}; }}\n"
        f"stage_job() {{\n{textwrap.indent(shell.describe_job, '  ')}}}\n"
        'fi; (exit "$last_status")\n'
    )


def paths_in(text: str) -> list[str]:
    return [posixpath.normpath(word) for word in shlex.split(text) if word]


def is_outside(path: str) -> bool:
    return path.startswith("/") or path.partition("/")[0] in ("~", "..")


def arguments(paths: list[str]) -> str:
    """Outside paths come first, so that a file of the job's own folder is never hidden by one."""
    outside = [quote_pattern(path) for path in paths if is_outside(path)]
    inside = [path if path == "." else f"./{quote_pattern(path)}" for path in paths if not is_outside(path)]
    return " ".join(outside + inside)


class Staging(Block):
    name, title = "staging", _("Work in scratch")
    uses_folder = True
    description = _(
        "Copies files to scratch (fast temporary storage) on every node, runs there, and copies results back, "
        "also after a failure. An original file is replaced only if the job copied it in, nobody changed it "
        "meanwhile, and the job succeeded."
    )
    inputs = WordsField(_("Copy in"), required=False, help_text=_("Files and folders, such as data input.* simulate."))
    whole_home = forms.BooleanField(label=_("Allow this to copy in my whole home directory"), required=False)
    results = WordsField(
        _("Copy back"), required=False, help_text=_("Leave it empty to copy back everything new or changed.")
    )
    discard = forms.BooleanField(
        label=_("Discard whatever else the job writes"),
        required=False,
        help_text=_("Otherwise it stays in scratch, and the job's page says where."),
    )
    margin = forms.IntegerField(
        label=_("Also copy back this many seconds before the time limit"), initial=300, min_value=10, max_value=86400
    )

    def clean_inputs(self) -> str:
        inputs: str = self.cleaned_data["inputs"]
        paths = set(paths_in(inputs))
        names = Counter(posixpath.basename(path) if is_outside(path) else path for path in paths)
        if twice := next((name for name, count in names.items() if count > 1 and "*" not in name), None):
            raise ValidationError(_("Two of these would both be %(name)s in scratch.") % {"name": twice})
        return inputs

    def clean_results(self) -> str:
        results: str = self.cleaned_data["results"]
        if any(map(is_outside, paths_in(results))):
            raise ValidationError(_("Name results inside the scratch folder, without / or .. at the start."))
        if re.search(r"[${\[]", results):
            raise ValidationError(_("Only * and ? are expanded here. For a name with a variable in it, use *."))
        return results

    def to_marker(self) -> dict[str, object]:
        return {name: value for name, value in super().to_marker().items() if value is not False}

    def write(self, reading: Reading) -> str:
        data = self.cleaned_data
        inputs, results = paths_in(data["inputs"]), paths_in(data["results"])
        # Once * has been expanded, the functions can no longer tell that it stood for a whole folder.
        swept = [posixpath.dirname(path) or "." for path in inputs if posixpath.basename(path) == "*"]
        copy_in = [f"stage_is_not_home {arguments([folder])}" for folder in swept if "*" not in folder]
        copy_in.append(f"stage_copy_in {arguments(inputs)}".rstrip())
        switches = " ".join(f"{name}={'1' if data[name] else ''}" for name in ("discard", "whole_home"))
        return (
            f'stage_settings() {{ scratch="{self.scratch}" margin={data["margin"]} {switches}; }}\n'
            f"stage_inputs() {{ {' && '.join(copy_in)}; }}\n"
            f"stage_results() {{ {f'stage_pick {arguments(results)}' if results else ':'}; }}\n"
            f"""eval "$(sed -n '/^# >>> cluster-portal {FUNCTIONS}$/,/^# <<< /p' "$job_script")"\n"""
            "work_in_scratch || exit\n"
        )

    @property
    def scratch(self) -> str:
        chosen = self.context.settings.scratch
        is_default = chosen == ComposerSettings._meta.get_field("scratch").default
        return self.shell.default_scratch if is_default else chosen.rstrip("/")

    def is_current(self, marked: Marked) -> bool:
        return f'stage_settings() {{ scratch="{self.scratch}" ' in marked.body

    @staticmethod
    def is_outdated(marked: Marked) -> bool:
        """The first release's block could replace files at home, and delete results."""
        return "STAGE_FOLDER=" in marked.body

    @staticmethod
    def takes_home(marked: Marked, *, starts_at_home: bool) -> bool:
        """Whether it would copy in a whole home that its owner has not allowed it to."""
        if marked.is_edited or marked.settings.get("whole_home"):
            return False
        whole = (*ALL_OF_THE_HOME, *ALL_OF_THE_FOLDER) if starts_at_home else ALL_OF_THE_HOME
        try:
            return any(path in whole for path in paths_in(str(marked.settings.get("inputs", ""))[:2000]))
        except ValueError:
            return False
