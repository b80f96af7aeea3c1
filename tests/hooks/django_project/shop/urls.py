from django.urls import path

from shop.views import highlights

urlpatterns = [path("<category>/", highlights)]
