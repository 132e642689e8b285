"""A study's owners and viewers."""

from typing import Any

from django import forms
from django.contrib import messages
from django.contrib.auth.models import User
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from annotation.models import Study
from annotation.studies.admin.actions import Section, StudyAction, add_section
from annotation.studies.owners import set_members

ROLES = [("owner", "Owner"), ("viewer", "Viewer"), ("none", "No access")]


class MembersForm(forms.Form):
    """A choice of role for each account, named after its id. An account that is not sent keeps its role."""

    def __init__(self, study: Study, editor: Any, data: Any = None) -> None:
        super().__init__(data)
        self.needs_owner = not editor.is_superuser
        roles = dict.fromkeys(study.viewers.all(), "viewer") | dict.fromkeys(study.owners.all(), "owner")
        offered = User.objects.filter(Q(is_staff=True, is_active=True) | Q(pk__in=[user.pk for user in roles]))
        self.users = {f"user-{user.pk}": user for user in offered.order_by("username")}
        for name, user in self.users.items():
            shown: dict[str, Any] = {"label": user.username, "initial": roles.get(user, "none")}
            self.fields[name] = forms.ChoiceField(choices=ROLES, required=False, widget=forms.RadioSelect, **shown)

    def clean(self) -> None:
        if self.needs_owner and not any(user.is_active and user.is_staff for user in self.having("owner")):
            raise forms.ValidationError("Choose at least one owner. Only a superuser can leave a study with none.")

    def having(self, role: str) -> list[User]:
        return [
            user for name, user in self.users.items() if (self.cleaned_data.get(name) or self[name].initial) == role
        ]


class EditMembers(StudyAction):
    name = "members"
    label = "Change owners and viewers"

    def get(self, request: HttpRequest) -> HttpResponse:
        return self.render("Owners and viewers", form=MembersForm(self.study, request.user))

    def post(self, request: HttpRequest) -> HttpResponse:
        form = MembersForm(self.study, request.user, request.POST)
        if not form.is_valid():
            return self.render("Owners and viewers", form=form)
        set_members(self.study, form.having("owner"), form.having("viewer"), self.actor)
        messages.success(request, "The owners and viewers are saved.")
        still_visible = self.model_admin.studies(request).filter(pk=self.study.pk).exists()
        return self.back() if still_visible else redirect("admin:annotation_study_changelist")


add_section(Section(90, "People and privacy", [EditMembers]))
