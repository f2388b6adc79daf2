"""Work on the nodes' own disks, and bring the results home however the job ends."""

import shlex
from string import Template

from django import forms
from django.core.exceptions import ValidationError
from django.utils.translation import gettext_lazy as _

from clusters.schedulers.scripts import Reading
from jobs.composer.blocks.base import Block, WordsField, quote_patterns


class BashTemplate(Template):
    delimiter = "@"


# Nodes may share a scratch file system: the first to make the folder owns it, and the others leave it be.
# The rescue is a process of its own because bash runs no trap while a command is in the foreground.
STAGING = BashTemplate("""\
export STAGE_HOME=$PWD
stage_in() {
  local folder="@scratch/job-$@job_id"
  mkdir -p "${folder%/*}" || return
  mkdir -m 700 "$folder" 2>/dev/null || { [ -O "$folder" ]; return; }
  : >"$folder/.staged-by-$@node_name" && cd "$STAGE_HOME"@copy_in
}
stage_out() (
  cd "@scratch/job-$@job_id" 2>/dev/null && [ -e ".staged-by-$@node_name" ] || exit 0
  for result in @results; do
    [ ! -e "$result" ] || cp -au --parents -- "$result" "$STAGE_HOME" || { echo "Results remain in $PWD" >&2; exit 1; }
  done
  [ "${1-}" != clean ] || rm -rf -- "$PWD"
)
rescue_results() {
  trap 'kill $! 2>/dev/null; exit' TERM
  local end
  while end=$(@end_time); do
    [[ $end =~ ^[0-9]+$ ]] && end=$((end - $(date +%s) - @margin)) || end=60
    [ "$end" -gt 0 ] || { on_every_node stage_out; return; }
    sleep "$end" & wait $!
  done
}
on_every_node stage_in || exit
rescue_results & disown
at_exit "kill $! 2>/dev/null; on_every_node stage_out clean || stage_out"
cd "@scratch/job-$@job_id" || exit
""")


class Staging(Block):
    name, title = "staging", _("Work in scratch")
    description = _("Copies files to every node's scratch, runs there, and copies results back, also after a failure.")
    inputs = WordsField(_("Copy in"), required=False, help_text=_("Files and folders, such as data input.* simulate."))
    results = WordsField(_("Copy back"), required=False, help_text=_("Empty copies back all that is new or changed."))
    margin = forms.IntegerField(
        label=_("Also copy back this many seconds before the time limit"), initial=300, min_value=10, max_value=86400
    )

    def clean_results(self) -> str:
        results: str = self.cleaned_data["results"]
        if any(path.startswith(("/", "~")) or ".." in path.split("/") for path in shlex.split(results)):
            raise ValidationError(_("Name results inside the scratch folder, without / or .. at the start."))
        return results

    def write(self, reading: Reading) -> str:
        data, inputs = self.cleaned_data, quote_patterns(self.cleaned_data["inputs"])
        return STAGING.substitute(
            scratch=self.bench.settings.scratch.rstrip("/"),
            job_id=self.shell.job_id,
            node_name=self.shell.node_name,
            end_time=self.shell.end_time,
            copy_in=inputs and f' && cp -aL -- {inputs} "$folder"',
            results=quote_patterns(data["results"]) or "*",
            margin=data["margin"],
        )
