"""Code death-certificate text to ICD-10."""
