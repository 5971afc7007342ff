from django.test import Client

from tests.factories import PASSWORD


def test_an_admin_adds_changes_and_removes_a_member(client, admin, patient):
    url, newcomer = f"/projects/{patient.project_id}/", Client()
    client.force_login(admin)
    page = client.post(url, {"name": "newcomer", "role": "viewer"}).context
    newcomer.post("/login/", {"username": "newcomer", "password": page["password"]})
    assert newcomer.get(f"/patients/{patient.pk}/").status_code == 200
    assert client.post(url, {"name": "Newcomer", "role": "admin"}).status_code == 400
    assert client.post(url, {"name": "no spaces", "role": "admin"}).status_code == 400

    member = f"{url}members/{page['added'].pk}/"
    assert newcomer.get(url).status_code == 403
    client.post(member, {"role": "admin"})
    assert newcomer.get(url).status_code == 200
    client.post(member, {"remove": ""})
    assert newcomer.get(f"/patients/{patient.pk}/").status_code == 404


def test_adding_another_projects_user_gives_no_hold_on_their_account(client, admin, project, outsider):
    client.force_login(admin)
    form = {"name": outsider.username, "role": "viewer", "email": "mine@example.org"}
    assert "is taken" in client.post(f"/projects/{project.pk}/", form).text
    assert not project.memberships.filter(user=outsider)
    assert client.post(f"/projects/{project.pk}/", form | {"existing": "on"}).context["added"].user == outsider
    outsider.refresh_from_db()
    assert outsider.check_password(PASSWORD) and outsider.email == ""


def test_a_project_keeps_one_admin(api_as, admin, project):
    api, url = api_as(admin), f"/api/v1/projects/{project.pk}/members/"
    own = f"{url}{admin.memberships.get().pk}/"
    assert api.delete(own).data["detail"] == api.patch(own, {"role": "viewer"}).data["detail"]
    assert api.post(url, {"user": "second", "role": "admin"}).data["password"]
    assert api.delete(own).status_code == 204
    assert api.get("/api/v1/projects/").data["results"] == []
