"""A study's owners: the one thing about it that the admin edits."""

from typing import Any

from django import forms
from django.contrib import messages
from django.contrib.auth.models import User
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from annotation.admin.actions import StudyAction
from annotation.services.owners import set_owners


class OwnersForm(forms.Form):
    owners = forms.ModelMultipleChoiceField(
        User.objects.none(),
        widget=forms.CheckboxSelectMultiple,
        error_messages={"required": "Choose at least one owner. Only a superuser can leave a study with none."},
    )


class EditOwners(StudyAction):
    name = "owners"

    def get(self, request: HttpRequest) -> HttpResponse:
        return self.render("Owners", form=self._form())

    def post(self, request: HttpRequest) -> HttpResponse:
        form = self._form(request.POST)
        if not form.is_valid():
            return self.render("Owners", form=form)
        set_owners(self.study, form.cleaned_data["owners"], self.actor)
        messages.success(request, "The owners are saved.")
        still_visible = self.model_admin.studies(request).filter(pk=self.study.pk).exists()
        return self.back() if still_visible else redirect("admin:annotation_study_changelist")

    def _form(self, data: Any = None) -> OwnersForm:
        owners = self.study.owners.all()
        form = OwnersForm(data, initial={"owners": owners})
        field: Any = form.fields["owners"]
        field.queryset = User.objects.filter(Q(is_staff=True, is_active=True) | Q(pk__in=owners)).order_by("username")
        field.required = not self.request.user.is_superuser
        return form
