from django.urls import path

from tracking.finetune import views

urlpatterns = [
    path("projects/<int:project_id>/models/", views.models_page, name="models"),
    path("projects/<int:project_id>/models/activate/", views.activate_model, name="model-activate"),
]
api_urlpatterns = [path("projects/<int:project_id>/models/", views.SiteModels.as_view(), name="api-models")]
