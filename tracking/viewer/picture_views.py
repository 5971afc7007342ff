from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_safe

from tracking.access import get_segmentation
from tracking.viewer.pictures import picture, picture_pair


@require_safe
def segmentation_picture(request: HttpRequest, segmentation_id: int) -> HttpResponse:
    segmentation = get_segmentation(request, segmentation_id, audit=False)
    sequence = request.GET.get("sequence")
    content = picture(segmentation, sequence) if sequence else picture_pair(segmentation)
    return HttpResponse(content, content_type="image/jpeg")
