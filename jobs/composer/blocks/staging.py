"""Work on the nodes' own disks, and bring the results home however the job ends."""

import re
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
# Results are those changed since the mark, which a second's pause keeps true where times are coarse. They are
# copied beside their place and then linked in, so that a copy cut short by the time limit spoils nothing.
# The rescue is a process of its own because bash runs no trap while a command is in the foreground.
# It starts first, since one that is killed as it starts prints an error.
STAGING = BashTemplate("""\
export STAGE_HOME=$PWD STAGE_FOLDER=$(@node_name=%node%; echo "@scratch/job-$@job_id")
stage_in() {
  local folder=${STAGE_FOLDER//%node%/$@node_name}
  mkdir -p "${folder%/*}" || return
  mkdir -m 700 "$folder" 2>/dev/null || { [ -O "$folder" ]; return; }
  cd "$STAGE_HOME"@copy_in || { rm -rf -- "$folder"; return 1; }
  touch "$folder/.staged-$@node_name" && sleep 1
}
stage_out() (
  set +eu -o pipefail
  mark=.staged-$@node_name found=() absent=
  cd "${STAGE_FOLDER//%node%/$@node_name}" 2>/dev/null && [ -e "$mark" ] || exit 0
  [ "$1" = last ] || { touch "$mark.next"; sleep 1; }
  changed() { find "$@@" ! -type d ! -name '.staged-*' -cnewer "$mark" -print0; }
  for result in @results; do if [ -e "$result" ]; then found+=("./$result"); else absent=$result; fi; done
  if [ "${#found[@@]}" != 0 ]; then
    arriving=$(mktemp -d "$STAGE_HOME/.arriving-XXXXXX") &&
      changed "${found[@@]}" | xargs -0r cp -a --parents -t "$arriving" && cp -RPlf "$arriving/." "$STAGE_HOME"
    copied=$?; rm -rf -- "$arriving"
    [ "$copied" = 0 ] || { echo "Results could not be copied back, and remain in $PWD" >&2; exit 1; }
  fi
  if [ "$1" != last ]; then mv -f "$mark.next" "$mark"
  elif [ -n "$absent" ] && [ "$(changed . | wc -c)" != 0 ]; then echo "No $absent in $PWD, which is kept" >&2
  else rm -rf -- "$PWD"; fi
)
rescue_results() {
  trap 'kill $! 2>/dev/null; exit' TERM
  local end
  while end=$(@end_time); do
    [[ $end =~ ^[0-9]+$ ]] && end=$((end - $(date +%s) - @margin)) || end=60
    [ "$end" -gt 0 ] || { on_every_node stage_out early; return; }
    sleep "$end" & wait $!
  done
}
leave_scratch() {
  kill "$rescuer" 2>/dev/null; cd "$STAGE_HOME"
  on_every_node stage_out last || { stage_out last; [ "$exit_status" != 0 ] || exit_status=1; }
}
at_exit leave_scratch
rescue_results & rescuer=$!; disown
on_every_node stage_in || exit
cd "${STAGE_FOLDER//%node%/$@node_name}" || exit
""")


class Staging(Block):
    name, title = "staging", _("Work in scratch")
    uses_folder = True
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
        if re.search(r"[${\[]", results):
            raise ValidationError(_("Only * and ? are expanded here. For a name with a variable in it, use *."))
        return results

    def write(self, reading: Reading) -> str:
        data, inputs = self.cleaned_data, quote_patterns(self.cleaned_data["inputs"])
        return STAGING.substitute(
            scratch=self.bench.settings.scratch.rstrip("/"),
            job_id=self.shell.job_id,
            node_name=self.shell.node_name,
            end_time=self.shell.end_time,
            copy_in=inputs and f' && cp -aL -- {inputs} "$folder"',
            results=quote_patterns(data["results"]) or ".",
            margin=data["margin"],
        )
