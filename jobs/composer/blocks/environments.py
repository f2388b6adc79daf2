"""Where a job's software comes from."""

from django import forms
from django.utils.translation import gettext_lazy as _

from clusters.schedulers.scripts import Reading
from jobs.composer.blocks.base import Block, LineField, WordsField, quote_path, quote_words


class Modules(Block):
    name, title = "modules", _("Modules")
    names = WordsField(_("Modules to load"), help_text=_("In order, separated by spaces."))

    def write(self, reading: Reading) -> str:
        # A job whose module is missing would otherwise run on, and may even exit 0.
        return (
            "type module >/dev/null 2>&1 || source /etc/profile\n"
            f"module load {quote_words(self.cleaned_data['names'])} || exit\n"
        )


class Conda(Block):
    name, title = "conda", _("Conda environment")
    uses_folder = True
    environment = LineField(_("Environment's name or path"))
    installation = LineField(
        _("Where conda is installed"),
        required=False,
        help_text=_("Such as ~/miniforge3, if conda is not on your PATH."),
    )

    def write(self, reading: Reading) -> str:
        # `conda activate` is a shell function, which a job's shell does not have until it reads this file.
        base = (
            quote_path(self.cleaned_data["installation"])
            if self.cleaned_data["installation"]
            else '"$(conda info --base)"'
        )
        return (
            f"source {base}/etc/profile.d/conda.sh || exit\n"
            f"conda activate {quote_path(self.cleaned_data['environment'])} || exit\n"
        )


class Virtualenv(Block):
    name, title = "virtualenv", _("Python virtualenv")
    uses_folder = True
    path = LineField(_("Virtualenv's folder"), help_text=_("Such as ~/project/.venv."))

    def write(self, reading: Reading) -> str:
        return f"source {quote_path(self.cleaned_data['path'].rstrip('/') + '/bin/activate')} || exit\n"


class Guix(Block):
    name, title = "guix", _("Guix shell")
    uses_folder = True
    packages = WordsField(_("Guix packages"), help_text=_("Such as python python-numpy, or --manifest=manifest.scm."))

    def write(self, reading: Reading) -> str:
        packages = quote_words(self.cleaned_data["packages"])
        return f'guix_paths=$(guix shell {packages} --search-paths) || exit\neval "$guix_paths"\n'


class Apptainer(Block):
    name, title = "apptainer", _("Apptainer container")
    description = _("Runs one command in it, after your own commands.")
    goes_last = True
    image = LineField(_("Image"), help_text=_("A .sif file, or an address such as docker://python:3.12."))
    command = LineField(_("Command in the container"))
    gpus = forms.BooleanField(label=_("Let it use NVIDIA GPUs"), required=False)

    def write(self, reading: Reading) -> str:
        data = self.cleaned_data
        return f"apptainer exec {'--nv ' * data['gpus']}{quote_path(data['image'])} {data['command']}\n"
