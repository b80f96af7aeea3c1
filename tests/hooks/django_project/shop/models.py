from django.db import models


class Customer(models.Model):
    country = models.TextField()

    class Meta:
        db_table = "customer"


class Product(models.Model):
    category = models.TextField()

    class Meta:
        db_table = "product"


class Purchase(models.Model):
    customer = models.ForeignKey(Customer, models.CASCADE)
    product = models.ForeignKey(Product, models.CASCADE)
    amount = models.IntegerField()

    class Meta:
        db_table = "purchase"


class Review(models.Model):
    product = models.ForeignKey(Product, models.CASCADE)
    stars = models.IntegerField()

    class Meta:
        db_table = "review"
