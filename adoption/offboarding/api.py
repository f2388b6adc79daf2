from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.api.base import StaffViewSet
from accounts.api.people import SuspensionSerializer
from accounts.models import ApiToken, User
from adoption.models import HomeCopy, HomeSurvey, Offboarding, SchedulerRoles
from adoption.offboarding import homes, leaving, roles
from adoption.offboarding.preview import Holdings, Preview
from clusters.models import Login


def _names(**options: str) -> serializers.ListField:
    return serializers.ListField(child=serializers.CharField(), **options)  # type: ignore[arg-type]


def _person(help_text: str) -> "serializers.SlugRelatedField[User]":
    people = User.objects.all()
    return serializers.SlugRelatedField(
        "username", queryset=people, allow_null=True, required=False, help_text=help_text
    )


class HomeSurveySerializer(serializers.ModelSerializer[HomeSurvey]):
    class Meta:
        model = HomeSurvey
        fields = ["read_at", "home", "bytes", "entries", "is_whole", "keys", "wait_days"]


class SchedulerRolesSerializer(serializers.ModelSerializer[SchedulerRoles]):
    accounts = _names(help_text="Those that they coordinate.")

    class Meta:
        model = SchedulerRoles
        fields = ["read_at", "problem", "accounts", "is_ending", "is_administrator"]


class HomeCopySerializer(serializers.ModelSerializer[HomeCopy]):
    recipient = serializers.CharField(source="recipient.username", allow_null=True)

    class Meta:
        model = HomeCopy
        fields = [
            *("id", "plan", "recipient", "state", "problem", "address", "noticed_at", "due_at"),
            *("place", "bytes", "entries", "left_out"),
        ]


class HoldingsSerializer(serializers.Serializer[Holdings]):
    cluster = serializers.CharField(source="login.cluster.slug")
    login = serializers.CharField(source="login.name")
    is_closed = serializers.BooleanField(help_text="The lock, the block and any cancelling of jobs were read back.")
    job_count = serializers.IntegerField()
    reservations = _names()
    associations = _names()
    shares = serializers.IntegerField(help_text="How many shares of their folders stay open.")
    roles = SchedulerRolesSerializer(allow_null=True)
    is_measuring = serializers.BooleanField()
    survey = HomeSurveySerializer(allow_null=True)
    plans = _names(help_text="Those that can be chosen now.")
    obstacle = serializers.CharField(help_text="Why nothing can be done with the home.")
    copies = HomeCopySerializer(many=True)


class OffboardedSerializer(serializers.ModelSerializer[Offboarding]):
    actor = serializers.CharField(source="actor.username")

    class Meta:
        model = Offboarding
        fields = ["actor", "reason", "created_at"]


class OffboardingSerializer(serializers.Serializer[Preview]):
    username = serializers.CharField(source="person.username")
    version = serializers.CharField()
    offboarded = OffboardedSerializer(source="offboarding", allow_null=True)
    is_staff = serializers.BooleanField(source="person.is_staff")
    is_supervisor = serializers.BooleanField(source="person.is_supervisor")
    keys = _names()
    tokens = serializers.IntegerField()
    projects = serializers.SerializerMethodField()
    coordinated = serializers.SerializerMethodField()
    students = serializers.SerializerMethodField()
    clusters = HoldingsSerializer(many=True)

    def get_projects(self, preview: Preview) -> list[str]:
        return [membership.project.slug for membership in preview.memberships]

    def get_coordinated(self, preview: Preview) -> list[str]:
        return [project.slug for project in preview.coordinated]

    def get_students(self, preview: Preview) -> list[str]:
        return [student.username for student in preview.students]


class LeavingSerializer(SuspensionSerializer):
    supervisor = _person("The professor who takes their students.")
    coordinator = _person("Who takes their place as a coordinator.")
    version = serializers.CharField(
        required=False, help_text="That of the preview. If it has changed, nothing is done."
    )


class HomeSerializer(serializers.Serializer[None]):
    cluster = serializers.SlugField()


class HomePlanSerializer(HomeSerializer):
    plan = serializers.ChoiceField(HomeCopy.Plan.values)
    recipient = _person("For `hand_over`, the professor who gets the copy.")


class OffboardingViewSet(StaffViewSet):
    scope = ApiToken.Scope.PEOPLE
    serializer_class = OffboardingSerializer
    queryset = User.objects.all()
    lookup_field = "username"
    lookup_value_regex = "[^/]+"

    @action(["GET"], detail=True)
    def offboarding(self, request: Request, username: str) -> Response:
        """For administrators. What the person holds, and how their offboarding is going."""
        person = self.get_object()
        homes.survey(person, self.actor)
        roles.survey(person, self.actor)
        return self._shown()

    @extend_schema(request=LeavingSerializer, responses={202: OffboardingSerializer})
    @offboarding.mapping.post
    def offboard(self, request: Request, username: str) -> Response:
        """For administrators. Suspend the person, and end or pass on their keys, projects, roles and students."""
        leaving.offboard(self.get_object(), self.actor, **self.body(LeavingSerializer))
        return self._shown(202)

    @extend_schema(request=HomePlanSerializer, responses={202: OffboardingSerializer})
    @action(["POST"], detail=True, url_path="offboarding/plan-home")
    def plan_home(self, request: Request, username: str) -> Response:
        """For administrators. Have a home handed over or archived, after a notice and the waiting period."""
        values = self.body(HomePlanSerializer)
        homes.plan(self._login(values.pop("cluster")), self.actor, **values)
        return self._shown(202)

    @extend_schema(request=HomeSerializer, responses={202: OffboardingSerializer})
    @action(["POST"], detail=True, url_path="offboarding/cancel-home")
    def cancel_home(self, request: Request, username: str) -> Response:
        """For administrators. Cancel the plan for a home."""
        homes.cancel(self._login(self.body(HomeSerializer)["cluster"]), self.actor)
        return self._shown(202)

    @extend_schema(request=HomeSerializer, responses={202: OffboardingSerializer})
    @action(["POST"], detail=True, url_path="offboarding/retry-home")
    def retry_home(self, request: Request, username: str) -> Response:
        """For administrators. Try a plan that has failed again."""
        homes.retry(self._login(self.body(HomeSerializer)["cluster"]), self.actor)
        return self._shown(202)

    def _login(self, slug: str) -> Login:
        return get_object_or_404(homes.logins_of(self.get_object()), cluster__slug=slug)

    def _shown(self, status: int = 200) -> Response:
        return self.show(Preview(self.get_object()), status)
