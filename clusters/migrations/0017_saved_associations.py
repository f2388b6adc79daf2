from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("clusters", "0016_encrypted_fields")]

    operations = [
        migrations.RemoveConstraint("savedpermit", "one_saved_permit_for_each_account"),
        migrations.RenameModel("SavedPermit", "SavedAssociation"),
        migrations.RenameModel("KnownPermits", "KnownAssociations"),
        migrations.AlterField(
            "savedassociation",
            "login",
            models.ForeignKey(on_delete=models.CASCADE, related_name="saved_associations", to="clusters.login"),
        ),
        migrations.AddConstraint(
            "savedassociation",
            models.UniqueConstraint(fields=("login", "account"), name="one_saved_association_for_each_account"),
        ),
    ]
