from django.contrib.auth.models import User

from annotation.authoring import demo, rehearsal_deletion
from annotation.models import Assignment, Report, Study
from tests.support.studies import write_study


def test_a_second_run_builds_a_missing_report_unless_a_withdrawal_removed_it(db, tmp_path):
    folder, owner = write_study(tmp_path / "pilot"), User.objects.create(username="demo")
    demo.add_example(folder, owner)
    Report.objects.all().delete()

    demo.add_example(folder, owner)
    report = Report.objects.get()

    report.delete()
    Assignment.objects.filter(pk=Assignment.objects.earliest("pk").pk).update(state=Assignment.State.WITHDRAWN)
    demo.add_example(folder, owner)
    assert (Report.objects.count(), Study.objects.count()) == (0, 2)


def test_a_deleted_rehearsal_does_not_come_back(db, tmp_path):
    folder, owner = write_study(tmp_path / "pilot"), User.objects.create(username="demo")
    demo.add_example(folder, owner)
    rehearsal_deletion.delete(Study.objects.get(rehearsal_of__isnull=False))

    demo.add_example(folder, owner)

    assert [study.slug for study in Study.objects.all()] == ["pilot"]
