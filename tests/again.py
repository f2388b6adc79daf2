"""A person who submits from a shell, and then runs the job again through the portal's pages."""

import html
import re

from jobs.models import Job


class Person:
    def __init__(self, site, login, client):
        self.site, self.login, self.client = site, login, client

    def types(self, line, **files):
        """A file that is named run_sh here is written as run.sh first."""
        for name, text in files.items():
            self.site.typed_by(self.login, 'printf %s "$2" >"$1"', name.replace("_", "."), text)
        done = self.site.typed_by(self.login, 'eval "$1"', line)
        assert done.status == 0, done.message
        return done.text

    def submits(self, line, state="completed", **files):
        known = set(Job.objects.values_list("pk", flat=True))
        self.types(line, **files)
        new = Job.objects.filter(login=self.login, parent=None).exclude(pk__in=known)
        job = self.site.eventually(lambda: self.site.run("poll") or new.first())
        if state:
            return self.site.until(job, state, "poll")
        return self.site.eventually(lambda: self.site.run("poll") or (new.get().is_final and new.get()))

    def buttons(self, job):
        """The address behind each of the links on its page that open it in the composer."""
        links = re.findall(r'href="([^"]*;job=[^"]*)">([^<]*)<', self.client.get(job.get_absolute_url()).text)
        return {label: html.unescape(address) for address, label in links}

    def opens(self, job, button="Edit and run again"):
        def once_recorded():
            page = Composing(self, self.buttons(job)[button])
            return "not yet recorded" not in page.editor.failure and page

        return self.site.eventually(once_recorded)


class Composing:
    """The composer's page, and its form as a browser would send it."""

    def __init__(self, person, address):
        self.person, page = person, person.client.get(address)
        self.editor, draft = page.context["editor"], page.context["editor"].draft
        self.found, self.doubts = "\n".join(self.editor.review.found), "\n".join(self.editor.review.doubts)
        self.form = dict(re.findall(r'type="hidden" name="(draft|opened_at|page)" value="([^"]*)"', page.text))
        self.form |= {"script": self.editor.text, "script_name": draft.script_name, "folder": draft.directory}

    @property
    def asked(self):
        return self.editor.reading.components[0]

    def confirm(self):
        address = f"/jobs/new/{self.editor.context.cluster.slug}/edit/"
        self.form["script"] = self.person.client.post(address, self.form | {"action": "confirm"}).json()["script"]
        return self

    def submit(self, **more):
        """Gives the job, or what the page says instead."""
        answer = self.person.client.post(f"/jobs/new/?cluster={self.editor.context.cluster.slug}", self.form | more)
        if answer.status_code == 302:
            return Job.objects.get(pk=answer.url.split("/")[-2])
        return answer.context["editor"].errors.get("") or answer.context["editor"].problems()

    def run(self, state="completed"):
        job = self.submit()
        assert isinstance(job, Job), job
        self.person.site.send()
        return self.person.site.until(job, state, "follow")
