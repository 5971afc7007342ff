from django.urls import path

from tracking.jobs import views

urlpatterns = [
    path(f"jobs/<int:job_id>/{action}/", views.job_action, {"action": action}, name=f"job-{action}")
    for action in views.ACTIONS
]
api_urlpatterns = [
    path("jobs/", views.JobList.as_view(), name="api-jobs"),
    path("jobs/<int:job_id>/", views.JobDetail.as_view(), name="api-job"),
    *(
        path(f"jobs/<int:job_id>/{action}/", views.JobAction.as_view(), {"action": action}, name=f"api-job-{action}")
        for action in views.ACTIONS
    ),
]
