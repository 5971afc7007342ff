from django.urls import URLPattern, path

from tracking.viewer import picture_views

urlpatterns = [
    path(
        "segmentations/<int:segmentation_id>/picture.jpg",
        picture_views.segmentation_picture,
        name="segmentation-picture",
    ),
]
api_urlpatterns: list[URLPattern] = []
