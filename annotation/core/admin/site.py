"""The admin site, its sidebar, and Django's users and groups in its style."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib import admin
from django.contrib.auth import admin as auth_admin
from django.contrib.auth.models import Group, User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import URLPattern, path, reverse
from django.utils.decorators import method_decorator
from django.views import csrf
from django.views.decorators.cache import never_cache
from unfold.admin import ModelAdmin
from unfold.forms import AdminPasswordChangeForm, UserChangeForm, UserCreationForm
from unfold.sites import UnfoldAdminSite

from annotation.core.admin.double_presses import once
from annotation.core.admin.login import LoginForm, finish_login
from annotation.core.admin.tokens import revoke_token, tokens_page
from annotation.core.admin.unsent_forms import UnsentForm, is_from_this_site, offer_again, turn_back
from annotation.core.garbage_collection import without_full_collections

ACCOUNTS = {
    "auth.view_user": ("Users", "person", "auth_user_changelist"),
    "auth.view_group": ("Groups", "badge", "auth_group_changelist"),
}


class Console(UnfoldAdminSite):
    login_form = LoginForm
    login_template = "core/admin/login.html"

    @method_decorator(never_cache)
    def login(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        unsent = UnsentForm.sent_with(request)
        response = super().login(request, {"unsent": unsent, **(extra_context or {})})
        has_logged_in = request.method == "POST" and response.status_code == 302
        if has_logged_in and unsent:
            response = offer_again(self, request, unsent)
        return finish_login(request, response, has_logged_in)

    def admin_view(self, view: Callable[..., Any], cacheable: bool = False) -> Callable[..., Any]:
        guarded = super().admin_view(without_full_collections()(once(view)), cacheable)

        @wraps(guarded)
        def keeping_forms(request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
            # The middleware has checked the CSRF token by now, unless the view is exempt.
            has_expired = not self.has_permission(request) and request.path != reverse("admin:logout")
            may_keep = has_expired and not getattr(view, "csrf_exempt", False)
            return (may_keep and turn_back(self, request)) or guarded(request, *args, **kwargs)

        return keeping_forms

    def get_urls(self) -> list[Any]:
        """Leave out two of Django's routes that no page uses, and that look rows up in their own way."""
        return [
            route for route in super().get_urls() if getattr(route, "name", "") not in ("autocomplete", "view_on_site")
        ]

    def extra_urls(self) -> list[URLPattern]:
        return [
            path("logged-in/", self.admin_view(self.logged_in), name="logged-in"),
            path("tokens/", self.admin_view(tokens_page), {"site": self}, name="tokens"),
            path("tokens/<int:pk>/revoke/", self.admin_view(revoke_token), name="revoke-token"),
        ]

    def logged_in(self, request: HttpRequest) -> HttpResponse:
        """Where a log-in in a second tab ends. A page's script posts here to learn whether a form would be accepted."""
        if request.method == "POST":
            return HttpResponse(status=204)
        return render(request, "core/admin/logged_in.html", self.each_context(request) | {"title": "You are logged in"})

    def index(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        return redirect("admin:annotation_study_changelist")

    app_index = index


site = Console()


def csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    """Keep a form whose token a log-in has replaced. One that another site may have sent is only refused."""
    is_ours = request.resolver_match and request.resolver_match.namespace == site.name and is_from_this_site(request)
    if is_ours and (kept := turn_back(site, request)):
        return kept
    if is_ours and request.path == reverse("admin:login") and site.has_permission(request):
        return redirect("admin:index")  # "Log in" was pressed twice, and the first press replaced the token.
    return csrf.csrf_failure(request, reason)


def sidebar(request: Any) -> list[dict[str, Any]]:
    lists: Any = [admin for admin in site._registry.values() if getattr(admin, "in_sidebar", None)]
    entries = sorted((*admin.in_sidebar, admin.opts.model_name) for admin in lists)
    research = [_link(title, icon, f"annotation_{model}_changelist") for _, title, icon, model in entries]
    accounts = [_link(*entry) for permission, entry in ACCOUNTS.items() if request.user.has_perm(permission)]
    tokens = _link("API tokens", "key", "tokens")
    return [{"items": research}, {"title": "Accounts", "separator": True, "items": [*accounts, tokens]}]


def _link(title: str, icon: str, route: str) -> dict[str, str]:
    return {"title": title, "icon": icon, "link": reverse(f"admin:{route}")}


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
