<?xml version="1.0" encoding="UTF-8"?>
<executable>
  <category>Kidney</category>
  <title>Cohort statistics</title>
  <description>Tables by site, regressions, group comparisons and plots for the analysed slides of a folder. The page and workbook go in its "nephrokit results". For research use.</description>
  <version>0.1.0</version>
  <license>Apache-2.0</license>
  <parameters>
    <label>Cohort</label>
    <description>What to analyse</description>
    <directory reference="_girder_id_" defaultRelativePath="..">
      <name>folder</name>
      <label>Folder</label>
      <description>Slides that KidneyReport or FeatureExtraction has measured, at any depth</description>
      <channel>input</channel>
      <index>0</index>
    </directory>
    <file reference="_girder_id_">
      <name>clinical</name>
      <longflag>clinical</longflag>
      <label>Clinical table</label>
      <description>CSV or a workbook with a row a slide or patient: slide, patient, site, age, sex, creatinine_mg_dl</description>
      <channel>input</channel>
    </file>
    <string>
      <name>group</name>
      <longflag>group</longflag>
      <label>Compare groups in</label>
      <description>A column of the table. By default, group or diagnosis</description>
      <default></default>
    </string>
  </parameters>
  <parameters advanced="true">
    <label>Advanced</label>
    <description>Seldom needed</description>
    <string>
      <name>columns</name>
      <longflag>column</longflag>
      <label>Your headers</label>
      <description>If they are not the usual ones, as in: Biopsy no=slide; Clinic=site</description>
      <default></default>
    </string>
    <string>
      <name>sheet</name>
      <longflag>sheet</longflag>
      <label>Sheet</label>
      <description>For a workbook with several tables</description>
      <default></default>
    </string>
    <string>
      <name>colour_by</name>
      <longflag>colour-by</longflag>
      <label>Colour radii by</label>
      <description>A column of the table, or egfr. By default, creatinine</description>
      <default></default>
    </string>
    <string>
      <name>features</name>
      <longflag>feature</longflag>
      <label>Features</label>
      <description>Columns of summary.csv to test, with semicolons between. By default, all but counts and areas</description>
      <default></default>
    </string>
    <string-enumeration>
      <name>errors</name>
      <longflag>errors</longflag>
      <label>Standard errors</label>
      <description>cluster repeats the reference paper, and is far too narrow with few sites</description>
      <element>robust</element>
      <element>classical</element>
      <element>cluster</element>
      <default>robust</default>
    </string-enumeration>
    <string>
      <name>girderApiUrl</name>
      <longflag>girderApiUrl</longflag>
      <label>Archive address</label>
      <description>Leave blank: the archive fills it in</description>
      <default></default>
    </string>
    <string>
      <name>girderToken</name>
      <longflag>girderToken</longflag>
      <label>Archive token</label>
      <description>Leave blank: the archive fills it in</description>
      <default></default>
    </string>
  </parameters>
</executable>
