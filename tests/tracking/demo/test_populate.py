from tracking.demo.populate import create_demo
from tracking.demo.stories import STORIES
from tracking.demo.tasks import draw_demo_study
from tracking.intake.steps import prepare_visit
from tracking.models.jobs import Job
from tracking.models.patients import Patient, Visit


def test_the_demo_is_made_once_and_plants_no_measurement(project, physician):
    create_demo(project, physician)
    create_demo(project, physician)

    assert sorted(Patient.objects.filter(synthetic=True).values_list("code", flat=True)) == sorted(STORIES)
    assert Job.objects.count() == sum(len(story.tumors_by_day) for story in STORIES.values())
    assert Patient.objects.get(code="DEMO-BEVACIZUMAB").medications.filter(kind="bevacizumab").exists()

    job = Job.objects.filter(kind="demo").first()
    draw_demo_study(job)
    draw_demo_study(job)
    for study in Job.objects.filter(kind="study"):
        prepare_visit(study)

    visit = Visit.objects.get()
    assert str(visit.date) == job.payload["date"] and visit.enhancing_ml is None
    assert sorted(visit.series.values_list("sequence", flat=True)) == ["flair", "t1c"]
