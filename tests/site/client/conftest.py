from tests.site.api.conftest import site as site
