CREATE TABLE artikel (sku text PRIMARY KEY, name text NOT NULL);
CREATE TABLE lagerbestand (sku text REFERENCES artikel, lager text, menge integer NOT NULL, PRIMARY KEY (sku, lager));

INSERT INTO artikel VALUES ('A-100', 'Hex bolt M8'), ('A-200', 'Eye bolt M10'), ('B-300', 'Washer, 8 mm');
INSERT INTO lagerbestand VALUES ('A-100', 'Nord', 120), ('A-100', 'Süd', 35), ('B-300', 'Nord', 900);
