"""Django's users and groups, in the console's style."""

from typing import Any

from django.contrib import admin
from django.contrib.auth import admin as auth_admin
from django.contrib.auth.models import Group, User
from django.http import HttpRequest
from unfold.admin import ModelAdmin
from unfold.forms import AdminPasswordChangeForm, UserChangeForm, UserCreationForm

from annotation.core.admin.site import site


@admin.register(User, site=site)
class UserAdmin(auth_admin.UserAdmin, ModelAdmin):
    form = UserChangeForm
    add_form = UserCreationForm
    change_password_form = AdminPasswordChangeForm
    add_fieldsets = ((None, {"fields": ("username", "password1", "password2", "is_staff")}),)
    list_display = ("username", "email", "is_staff", "is_superuser", "last_login")

    def get_changeform_initial_data(self, request: HttpRequest) -> dict[str, Any]:
        """Only researchers have accounts, and an account without staff status cannot log in."""
        return {"is_staff": True}


@admin.register(Group, site=site)
class GroupAdmin(auth_admin.GroupAdmin, ModelAdmin):
    pass
