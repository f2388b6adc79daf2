"""For an archived project's page."""

from django import template

from clusters.access import archiving

register = template.Library()

register.simple_tag(archiving.grants_left)
register.simple_tag(archiving.not_granted)
