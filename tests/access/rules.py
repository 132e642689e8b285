"""Who may use each route, by its name, or by its pattern if it has none. test_routes.py holds every route to this."""

ANYONE = "anyone"  # It needs no account, and so says nothing of a study to someone without its link.
STAFF = "staff"  # Any researcher. It says nothing of a study to others, and shows no identity to a viewer.
VIEWERS = "viewers"  # A study's owners, and its viewers with GET. To others it does not exist.
OWNERS = "owners"  # A study's owners. A viewer is refused, and to others it does not exist.
AUTHOR = "author"  # Whoever made the row. To everyone else it does not exist.
ACCOUNTS = "accounts"  # Those with Django's permissions for users and groups.

RULES = {
    "walk": ANYONE,
    "entry": ANYONE,
    "^[ps]/": ANYONE,
    "healthz": ANYONE,
    "": ANYONE,
    "admin:login": ANYONE,
    #
    "admin:index": STAFF,
    "admin:app_list": STAFF,
    "admin:search": STAFF,
    "admin:jsi18n": STAFF,
    "admin:logout": STAFF,
    "admin:password_change": STAFF,
    "admin:password_change_done": STAFF,
    "admin:tokens": STAFF,
    "admin:revoke-token": AUTHOR,
    "admin/(?P<url>.*)$": STAFF,
    #
    "admin:auth_user_changelist": ACCOUNTS,
    "admin:auth_user_add": ACCOUNTS,
    "admin:auth_user_change": ACCOUNTS,
    "admin:auth_user_delete": ACCOUNTS,
    "admin:auth_user_history": ACCOUNTS,
    "admin:auth_user_password_change": ACCOUNTS,
    "admin/auth/user/<path:object_id>/": ACCOUNTS,
    "admin:auth_group_changelist": ACCOUNTS,
    "admin:auth_group_add": ACCOUNTS,
    "admin:auth_group_change": ACCOUNTS,
    "admin:auth_group_delete": ACCOUNTS,
    "admin:auth_group_history": ACCOUNTS,
    "admin/auth/group/<path:object_id>/": ACCOUNTS,
    #
    "admin:annotation_item_changelist": STAFF,
    "admin:annotation_item_change": VIEWERS,
    "admin:annotation_assignment_changelist": STAFF,
    "admin:annotation_assignment_change": VIEWERS,
    "admin:annotation_response_changelist": STAFF,
    "admin:annotation_response_change": VIEWERS,
    "admin:annotation_rating_changelist": STAFF,
    "admin:annotation_rating_change": VIEWERS,
    "admin:annotation_job_changelist": STAFF,
    "admin:annotation_job_change": VIEWERS,
    "admin:annotation_run_changelist": STAFF,
    "admin:annotation_run_change": VIEWERS,
    #
    "admin:annotation_study_changelist": STAFF,
    "admin:annotation_study_change": VIEWERS,
    "admin:annotation_study_cells": VIEWERS,
    "admin:annotation_study_responses": VIEWERS,
    "admin:annotation_study_export": VIEWERS,
    "admin:annotation_study_export-identifiers": OWNERS,
    "admin:annotation_study_members": OWNERS,
    "admin:annotation_study_audit": OWNERS,
    "admin:annotation_study_launch": OWNERS,
    "admin:annotation_study_close": OWNERS,
    "admin:annotation_study_runmodel": OWNERS,
    "admin:annotation_study_cancel-run": OWNERS,
    "admin:annotation_study_resume-run": OWNERS,
    "admin:annotation_study_retry-jobs": OWNERS,
    #
    "api:root": STAFF,
    "api:schema": STAFF,
    "api:docs": STAFF,
    "api:studies": STAFF,
    "api:no-route": ANYONE,
    "api:study": VIEWERS,
    "api:progress": VIEWERS,
    "api:runmodel": OWNERS,
    "api:responses": VIEWERS,
    "api:participants": VIEWERS,
    "api:ratings": VIEWERS,
    "api:runs": VIEWERS,
    "api:feedback": VIEWERS,
    "api:generations": VIEWERS,
    "api:payments": VIEWERS,
    "api:export": VIEWERS,
    "api:export-table": VIEWERS,
}

# What a route is walked with. `pk` is a row of the study, of the model that the route is named after.
ARGUMENTS = {"file": "payments.csv", "app_label": "annotation", "token": "0"}
UNNAMED = {
    "": "/",
    "^[ps]/": "/p/",
    "admin/(?P<url>.*)$": "/admin/nothing/",
    "admin/auth/user/<path:object_id>/": "/admin/auth/user/1/",
    "admin/auth/group/<path:object_id>/": "/admin/auth/group/1/",
    "api:no-route": "/api/v1/nothing/",
}
