\getenv password IXWARD_PASSWORD
SELECT 'CREATE ROLE ixward LOGIN' WHERE NOT EXISTS (SELECT FROM pg_roles WHERE rolname = 'ixward') \gexec
SELECT 'CREATE DATABASE ixward OWNER ixward' WHERE NOT EXISTS (SELECT FROM pg_database WHERE datname = 'ixward') \gexec
ALTER ROLE ixward PASSWORD :'password';
