"""A member's folder on a real cluster, and jobs with generated blocks that are submitted from it."""

import html
import re
import secrets

from django.utils.html import strip_tags

from jobs.composer.blocks import all_blocks
from jobs.composer.composition import Composer
from jobs.composer.context import ComposerContext


class Work:
    """The folder has a bin/ of stand-ins on the job's PATH, and jobs know it as $WORK."""

    def __init__(self, lab, member, client):
        self.lab, self.member, self.client = lab, member, client
        self.path = lab.typed_by(member, 'mkdir -p "$1/bin"; cd "$1"; pwd', f"{secrets.token_hex(4)} x").text.strip()

    def sh(self, program, *arguments):
        done = self.lab.typed_by(self.member, f'cd "{self.path}"; {program}', *arguments)
        assert done.status == 0, done.message
        return done.text.strip()

    def stand_in(self, name, body):
        self.sh('printf "#!/bin/bash\\n%s\\n" "$2" >"bin/$1"; chmod +x "bin/$1"', name, body)

    def wait_for(self, *names):
        self.lab.eventually(lambda: set(names) <= set(self.sh("ls").splitlines()))

    def with_blocks(self, script, blocks):
        context = ComposerContext(self.member)
        for name, values in blocks.items():
            block = all_blocks(context, {f"{name}-{key}": value for key, value in values.items()})[name]
            script = Composer(context).set_block(script, block)
        return script.replace("\n\n# >>>", f'\nexport WORK="{self.path}" PATH="{self.path}/bin:$PATH"\n# >>>', 1)

    def start(self, script, blocks):
        return self.lab.start(self.member, self.with_blocks(script, blocks), self.path)

    def submit(self, header, commands, blocks):
        return self.start(f"#!/bin/bash\n#SBATCH {header}\n{commands}\n", blocks)

    def output(self, job, state="completed", **options):
        return self.lab.output(self.lab.until(job, state, "follow"), **options)

    def said_of_scratch(self, job):
        """The words of that part of the job's page."""
        self.client.force_login(self.member.user)
        page = self.client.get(f"/jobs/{job.pk}/scratch/")
        assert page.status_code == 200
        return re.sub(r"\s+", " ", html.unescape(strip_tags(page.text.replace("</t", " </t")))).strip()
