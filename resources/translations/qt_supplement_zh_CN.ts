<?xml version="1.0" encoding="utf-8"?>
<!DOCTYPE TS>
<!-- Strings that Qt's qtbase_zh_CN.qm lacks. Compile with: pyside6-lrelease qt_supplement_zh_CN.ts -->
<TS version="2.1" language="zh_CN">
  <context>
    <name>QFileDialog</name>
    <message>
      <source>&amp;Look in:</source>
      <translation>查找范围(&amp;L)：</translation>
    </message>
    <message>
      <source>Files of &amp;type:</source>
      <translation>文件类型(&amp;T)：</translation>
    </message>
  </context>
</TS>
