from django.db import models

from clusters.models import Login


class Bookmark(models.Model):
    login = models.ForeignKey(Login, models.CASCADE, related_name="bookmarks")
    name = models.CharField(max_length=100)
    path = models.TextField(help_text="Absolute, or from ~.")

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return self.name
