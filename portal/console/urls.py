from django.urls import path

from portal.console import front

urlpatterns = [
    path("", front.front, name="console"),
]
