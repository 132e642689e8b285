"""A researcher's own tokens for the API."""

from typing import Any

from django import forms
from django.conf import settings
from django.contrib import admin, messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.template.response import TemplateResponse
from django.utils import timezone
from django.views.decorators.http import require_http_methods, require_POST

from annotation.core import api_tokens
from annotation.core.admin.double_presses import REMEMBERED_FOR
from annotation.models import ApiToken


class TokenForm(forms.Form):
    name = forms.CharField(max_length=100, label_suffix="", widget=forms.TextInput({"placeholder": "Laptop notebook"}))
    full_access = forms.BooleanField(required=False)


@require_http_methods(["GET", "HEAD", "POST"])
def tokens_page(request: Any, site: admin.AdminSite) -> HttpResponse:
    """List the tokens, or issue one and show it in this response alone. A redirect would keep it in the session."""
    form, secret = TokenForm(request.POST if request.method == "POST" else None), ""
    if form.is_valid():
        # After a double click, the browser shows only the second reply, so nobody has the first one's secret.
        namesakes = request.user.api_tokens.filter(**form.cleaned_data, last_used_at=None)
        namesakes.filter(created_at__gt=timezone.now() - REMEMBERED_FOR).delete()
        form, secret = TokenForm(), api_tokens.issue(request.user, **form.cleaned_data)
    shown = {
        "title": "API tokens",
        "form": form,
        "secret": secret,
        "tokens": request.user.api_tokens.order_by("-pk"),
        "root": f"{settings.PUBLIC_URL or request.build_absolute_uri('/').rstrip('/')}/api/v1/",
    }
    return TemplateResponse(request, "core/admin/tokens.html", site.each_context(request) | shown)


@require_POST
def revoke_token(request: HttpRequest, pk: int) -> HttpResponse:
    get_object_or_404(ApiToken, pk=pk, user=request.user).delete()
    messages.success(request, "The token is revoked. It no longer works.")
    return redirect("admin:tokens")
